"""The hooks through which plugins register, and the registry that looks their names up."""
