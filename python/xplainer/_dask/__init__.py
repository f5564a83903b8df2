"""The map step on a Dask cluster: workers summarise the hosts of a run, and only the summaries travel."""
