FROM rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY . .
# Static, so that the image needs nothing else. Zone rules are built in.
RUN RUSTFLAGS="-C target-feature=+crt-static" cargo install --locked --path . --target "$(rustc --print host-tuple)" --root /out

# The binary for download: docker build --target binary --output . .
# A static glibc would load the host's name service modules, and crash on some. The image has none to load.
FROM rust:1.95-alpine AS build-musl
RUN apk add --no-cache musl-dev
WORKDIR /src
COPY . .
RUN cargo install --locked --path . --root /out

FROM scratch AS binary
COPY --from=build-musl /out/bin/cronjob-exporter /cronjob-exporter

FROM scratch
COPY --from=build /out/bin/cronjob-exporter /cronjob-exporter
USER 65532:65532
ENV CRONJOB_EXPORTER_LISTEN=:9775
EXPOSE 9775
ENTRYPOINT ["/cronjob-exporter"]
