"""The built-in strategies, in one module per library.

The registry imports every module here to list the strategies, so a module must not load its library on import: it uses
`lazy import`, and neither subclasses nor calls anything of the library at module level.
"""
