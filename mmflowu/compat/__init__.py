"""Everything that patches or adapts to an upstream package."""
