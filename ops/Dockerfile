# From the repository's root: docker build -f ops/Dockerfile --target worker .
FROM python:3.11-slim-bookworm AS base
ENV PYTHONUNBUFFERED=1 LEDGERWATCH_METRICS__HOST=0.0.0.0 LEDGERWATCH_METRICS__PORT=9464
# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 10001 --create-home ledgerwatch \
    && install -d -o ledgerwatch -g ledgerwatch /home/ledgerwatch/.cache /home/ledgerwatch/ledger
COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY models /src/models
COPY stream /src/stream
# The cache stays out of the image, and spares a rebuild the download of torch.
RUN --mount=type=cache,target=/root/.cache/pip pip install --constraint /src/constraints.txt /src
WORKDIR /home/ledgerwatch
EXPOSE 9464
HEALTHCHECK --interval=15s --start-period=15m \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9464/readyz')"]
ENTRYPOINT ["ledgerwatch"]

FROM base AS worker
USER 10001
CMD ["worker"]

# With torch, so it runs every command.
FROM base AS forecaster
RUN --mount=type=cache,target=/root/.cache/pip pip install --constraint /src/constraints.txt "/src[models]"
USER 10001
CMD ["forecaster"]
