"""From judged chunks, through parts that can be merged, to one set of findings."""
