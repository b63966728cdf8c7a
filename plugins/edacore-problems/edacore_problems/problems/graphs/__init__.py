"""Covers, cliques, colourings and partitions of graphs."""
