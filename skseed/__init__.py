"""Choose the few rows worth labelling, and label the rest."""

import lazy_loader
import wrapt

__version__ = "0.2.0"

# The public names, listed in __init__.pyi, load on first use so that the command line starts fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# Runs now if modAL has been imported, and otherwise when it is.
wrapt.register_post_import_hook("skseed.selection._modal:repair", "modAL")
