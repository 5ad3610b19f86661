# Both bases must be the same Debian release, since the binary links to its libraries.
ARG BUILD_BASE=rust:1-bookworm
ARG RUN_BASE=debian:bookworm-slim

FROM $BUILD_BASE AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        g++ libclang-dev libkrb5-dev libsasl2-dev libssl-dev make pkg-config zlib1g-dev
WORKDIR /source
COPY . .
ARG PROFILE=release
RUN cargo install --locked --features kerberos --profile "$PROFILE" --path . --root /built

FROM $RUN_BASE
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates libgssapi-krb5-2 libsasl2-2 libsasl2-modules-gssapi-mit libssl3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/offsetwatch --shell /usr/sbin/nologin offsetwatch \
    && install -d -o offsetwatch -g root -m 0770 /var/lib/offsetwatch
COPY --from=build /built/bin/offsetwatch /usr/local/bin/
COPY LICENSE /usr/share/doc/offsetwatch/
LABEL org.opencontainers.image.title=offsetwatch org.opencontainers.image.licenses=Apache-2.0
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV OFFSETWATCH_STATE__DIR=/var/lib/offsetwatch
VOLUME /var/lib/offsetwatch
EXPOSE 9308
ENTRYPOINT ["offsetwatch"]
