"""The systems of Moses, cdec and Joshua, as their files hold them."""
