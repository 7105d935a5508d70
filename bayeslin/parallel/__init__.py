"""Work on several processes or a Dask cluster."""
