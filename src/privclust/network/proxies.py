"""The proxy that the environment names for a server.

httpx would set up every proxy that is named, and so fail on one that the server does not need.
"""

from urllib.request import getproxies, proxy_bypass

from privclust.errors import ServerError, needs_extra

with needs_extra("cloud", "Using a server"):
    import httpx


def proxy_for(address: httpx.URL) -> httpx.Proxy | None:
    named = getproxies()
    kind = address.scheme if address.scheme in named else "all"
    if kind not in named or proxy_bypass(address.host) or proxy_bypass(address.netloc.decode()):
        return None
    # Messages give the variable and not its value, which may hold a password.
    variable = f"{kind.upper()}_PROXY"
    otherwise = f"or add {address.host} to NO_PROXY to go without it."
    proxy = _parse(named[kind])
    if proxy is None:
        raise ServerError(
            f"{variable} is not a proxy's address. Give one like http://host:3128 or "
            f"socks5://host:1080, {otherwise}"
        )
    if proxy.url.scheme.startswith("socks") and not socks_errors():
        raise ServerError(
            f"{variable} names a SOCKS proxy, which needs one more package. Run "
            f"`pip install socksio`, {otherwise}"
        )
    return proxy


def _parse(text: str) -> httpx.Proxy | None:
    try:
        proxy = httpx.Proxy(text if "://" in text else f"http://{text}")
    except (httpx.InvalidURL, ValueError):
        return None
    return proxy if proxy.url.host and (proxy.url.port or 0) < 2**16 else None


def socks_errors() -> tuple[type[Exception], ...]:
    """What httpx lets through from a faulty SOCKS proxy. Empty where it cannot use SOCKS."""
    try:
        from socksio import SOCKSError
    except ModuleNotFoundError:
        return ()
    return (SOCKSError,)
