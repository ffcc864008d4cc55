"""A rocket's ascent to orbit in Kerbal Space Program, after AscentOptimization.jl."""
