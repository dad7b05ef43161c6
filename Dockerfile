FROM rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY . .
# Static, so that the image needs nothing else. Zone rules are built in.
RUN RUSTFLAGS="-C target-feature=+crt-static" cargo install --locked --path . --target "$(rustc --print host-tuple)" --root /out

FROM scratch
COPY --from=build /out/bin/cronjob-exporter /cronjob-exporter
USER 65532:65532
ENV CRONJOB_EXPORTER_LISTEN=:9775
EXPOSE 9775
ENTRYPOINT ["/cronjob-exporter"]
