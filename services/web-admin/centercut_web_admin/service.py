from fastapi import APIRouter

from centercut_shared.runtime import Service

service = Service("web-admin", APIRouter())
