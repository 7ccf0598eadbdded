# From the repository's root: docker build --file deploy/Dockerfile --tag zoobreak .
FROM rust:1.95-bookworm AS build
COPY . /source
RUN cargo install --locked --path /source --root /usr/local

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends zookeeper libslf4j-java libfaketime default-jdk-headless \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /usr/local/bin/zoobreak /usr/local/bin/
RUN install --directory --owner 65534 /results
USER 65534
ENV XDG_CACHE_HOME=/tmp/cache
WORKDIR /results
ENTRYPOINT ["zoobreak"]
