# The image of a head, a worker or a runner. Build it from the repository's root:
#   docker build -f workers/Dockerfile -t twinloop .
FROM python:3.14-slim

# The small build of torch, for CPUs. For GPUs, name the index of a CUDA build with --build-arg.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu

WORKDIR /source
COPY constraints.txt ./
RUN pip install --no-cache-dir --constraint constraints.txt --index-url "$TORCH_INDEX" torch
COPY pyproject.toml README.md LICENSE ./
COPY scenarios scenarios
COPY simulator simulator
COPY workers workers
RUN pip install --no-cache-dir --constraint constraints.txt . \
    && useradd --create-home --uid 1000 twinloop \
    && install --directory --owner twinloop /work

USER twinloop
WORKDIR /work
ENTRYPOINT ["twinloop"]
CMD ["--help"]
