"""Keep JupyterLab's authentication on, whatever the user's configuration says."""

import secrets
from typing import Any

from jupyter_server.auth.identity import PasswordIdentityProvider
from traitlets import validate


class AlwaysLogin(PasswordIdentityProvider):
    """Without a password, an empty token would let anyone on the machine run code."""

    @validate("token")
    def _never_empty(self, proposal: Any) -> str:
        if proposal["value"]:
            return str(proposal["value"])
        self.token_generated = True
        return secrets.token_hex(24)
