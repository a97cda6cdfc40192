"""The proxy that the environment names for a server.

httpx would set up every proxy that is named, and so fail on one that the server does not need.
"""

from contextlib import suppress
from urllib.request import getproxies, proxy_bypass

from privclust.errors import ServerError, needs_extra

with needs_extra("cloud", "Using a server"):
    import httpx


def proxy_for(address: httpx.URL) -> httpx.Proxy | None:
    named = getproxies()
    kind = address.scheme if address.scheme in named else "all"
    if kind not in named or proxy_bypass(address.host) or proxy_bypass(address.netloc.decode()):
        return None
    with suppress(httpx.InvalidURL, ValueError):
        proxy = httpx.Proxy(named[kind] if "://" in named[kind] else f"http://{named[kind]}")
        if proxy.url.host and (proxy.url.port or 0) < 2**16:
            return proxy
    # The variable's value may hold a password.
    raise ServerError(
        f"{kind.upper()}_PROXY is not a proxy's address. Give one like http://host:3128 or "
        f"socks5://host:1080, or add {address.host} to NO_PROXY to go without it."
    )
