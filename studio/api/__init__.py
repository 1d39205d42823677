"""The functions of the Python API, one file a job. The command line calls these too."""
