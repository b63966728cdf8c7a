"""What a finished run shows: a law of its good solutions, and the effects of its variables."""
