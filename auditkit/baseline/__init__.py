"""The steps of the pipeline, which join reading, detection and rendering."""
