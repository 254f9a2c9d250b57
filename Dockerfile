# One image for every service. The base needs Python 3.11 or later with venv, libstdc++ and CA certificates.
ARG BASE_IMAGE=docker.io/library/python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
# Dependencies first, so that a change of code keeps this layer. The lock also pins the
# development tools, so it only constrains.
COPY pyproject.toml requirements.lock ./
RUN python3 -m venv /opt/centercut \
    && python3 -c "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']; print(*p['dependencies'], *p['optional-dependencies']['parquet'], sep='\n')" >wanted.txt \
    && /opt/centercut/bin/pip install --quiet --requirement wanted.txt --constraint requirements.lock
COPY . .
RUN /opt/centercut/bin/pip install --quiet --no-deps .

FROM ${BASE_IMAGE}
RUN echo 'centercut:x:10001:10001::/tmp:/usr/sbin/nologin' >>/etc/passwd && echo 'centercut:x:10001:' >>/etc/group
COPY --from=build /opt/centercut /opt/centercut
# pip has compiled the byte code, so nothing is written outside /tmp.
ENV PATH=/opt/centercut/bin:$PATH HOME=/tmp LANG=C.UTF-8 PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1 \
    CENTERCUT_HOST=0.0.0.0
# A number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
WORKDIR /tmp
# A base that lacks a system library fails here, and not at a pod's first start.
RUN python -c 'import asyncpg, greenlet, jsonschema_rs, pyarrow.parquet, pycurl, python_calamine, uvloop'
EXPOSE 8080
ENTRYPOINT ["centercut"]
CMD ["--help"]
