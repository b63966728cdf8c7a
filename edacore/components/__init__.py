"""What every component is made of: frozen options, a name and capabilities."""
