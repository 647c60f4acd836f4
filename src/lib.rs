//! Exact most likely nearest neighbours and most likely Voronoi diagrams.
