"""Time tracelode beside its peers, on workloads generated from a seed."""
