"""Problems with more than one objective."""
