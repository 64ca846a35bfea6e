"""Running shards on a Dask cluster. Nothing imports this unless a cluster is asked for."""
