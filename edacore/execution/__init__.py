"""Where evaluations take place: in this process, in workers or in an executor."""
