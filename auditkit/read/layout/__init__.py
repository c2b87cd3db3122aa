"""Which rows of a sheet are its header, its records, and everything else."""
