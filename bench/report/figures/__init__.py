"""Figures. Each takes finished tables and computes no statistics; `style.render_svg` applies the theme."""
