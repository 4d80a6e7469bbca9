from support.sharing import *  # noqa: F403
