"""What the local searches of several plugins share."""
