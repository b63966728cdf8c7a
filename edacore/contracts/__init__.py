"""What each kind of component must do, and what it may see of a run."""
