import secrets


def new_token(system, role, **more):
    """The API's answer: its `name` and its `token`."""
    return system.post(
        "/tokens", {"name": f"{role}-{secrets.token_hex(4)}", "role": role, **more}, expect=201
    )


def bearer(token):
    return {"Authorization": f"Bearer {token}"}
