"""The `CENTERCUT_OIDC_*` variables."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, FilePath, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_settings import NoDecode

from centercut_shared.contracts.access import RoleName


def is_local(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


class Grant(BaseModel):
    """What the members of a group are given: `group=role`, or `group=role:lv2` for one department."""

    group: str = Field(min_length=1)
    role: RoleName
    lv2: str | None = Field(min_length=1)

    @classmethod
    def parse(cls, text: str) -> Self:
        group, _, given = text.rpartition("=")
        role, is_limited, lv2 = given.partition(":")
        try:
            return cls(group=group.strip(), role=role.strip(), lv2=lv2.strip() if is_limited else None)
        except ValidationError:
            raise ValueError(
                f"{text.strip()!r} is not of the form group=role or group=role:lv2, "
                "with the role viewer, operator or admin"
            ) from None


class SignInSettings(BaseModel):
    oidc_issuer: str | None = Field(
        default=None, description="The URL of the OpenID Connect provider. Setting it turns sign-in on."
    )
    oidc_client_id: str | None = Field(
        default=None,
        description="centercut's client at the provider. Without it, only access tokens are taken.",
    )
    oidc_client_secret: SecretStr | None = Field(
        default=None, description="That client's secret. Only Web Admin needs it."
    )
    oidc_audience: str | None = Field(
        default=None,
        validate_default=True,
        description="What an access token's `aud` must hold. By default, it is the client's id.",
    )
    oidc_roles: Annotated[list[Grant], NoDecode] = Field(
        default_factory=list,
        description="Which groups get which role, as `group=role` or `group=role:lv2`, with commas between.",
    )
    oidc_groups_claim: str = Field(
        default="groups",
        description="The claim that lists the groups. A nested one is written `realm_access.roles`.",
    )
    oidc_groups_separator: Literal["space", "comma"] | None = Field(
        default=None, description="`space` or `comma`, for a claim that lists the groups in one text."
    )
    oidc_ca_file: FilePath | None = Field(
        default=None, description="A certificate authority to trust for the provider, beside the usual ones."
    )
    oidc_scopes: str = Field(
        default="openid profile email", description="The scopes that a sign-in asks for."
    )
    oidc_session_hours: float = Field(
        default=8, gt=0, le=720, description="How long a person stays signed in."
    )

    @field_validator("oidc_issuer")
    @classmethod
    def _cannot_be_imitated(cls, issuer: str | None) -> str | None:
        if issuer and not (
            issuer.startswith("https://") or (issuer.startswith("http://") and is_local(issuer))
        ):
            raise ValueError("must begin with https://, since its keys decide who gets in")
        return issuer

    @field_validator("oidc_roles", mode="before")
    @classmethod
    def _from_pairs(cls, roles: object) -> object:
        if not isinstance(roles, str):
            return roles
        return [Grant.parse(pair) for pair in roles.split(",") if pair.strip()]

    @field_validator("oidc_scopes")
    @classmethod
    def _with_profile(cls, scopes: str) -> str:
        """Without it, Entra ID's ID token lacks the `oid`, and one person would pass as two."""
        return scopes if "profile" in scopes.split() else f"{scopes} profile"

    @field_validator("oidc_audience")
    @classmethod
    def _is_known(cls, audience: str | None, info: ValidationInfo) -> str | None:
        audience = audience or info.data.get("oidc_client_id")
        if info.data.get("oidc_issuer") and not audience:
            raise ValueError("is required with an issuer, unless CENTERCUT_OIDC_CLIENT_ID is set")
        return audience

    @property
    def signs_people_in(self) -> bool:
        return bool(self.oidc_issuer and self.oidc_client_id)
