name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  REGISTRY: ghcr.io

jobs:
  test:
    uses: ./.github/workflows/ci.yaml

  image:
    needs: test
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
      - uses: docker/login-action@v3
        with:
          registry: ${{ env.REGISTRY }}
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Build the image, and the binary for download
        run: |
          version="${GITHUB_REF_NAME#v}"
          image="$REGISTRY/${GITHUB_REPOSITORY,,}:$version-$ARCH"
          docker build --tag "$image" .
          test "$(docker run --rm "$image" --version)" = "cronjob-exporter $version"
          docker push "$image"
          docker build --target binary --output . .
          test "$(./cronjob-exporter --version)" = "cronjob-exporter $version"
          if grep --quiet --text nsswitch.conf cronjob-exporter; then
            echo "the binary would load the host's name service modules" >&2
            exit 1
          fi
          tar -czf "cronjob-exporter-$version-linux-$ARCH.tar.gz" cronjob-exporter LICENSE
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.arch }}
          path: "*.tar.gz"

  publish:
    needs: image
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: binary-*
          path: dist
          merge-multiple: true
      - uses: docker/login-action@v3
        with:
          registry: ${{ env.REGISTRY }}
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: azure/setup-helm@v4
      - name: Publish the image, the chart, the binaries and the krew manifest
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          version="${GITHUB_REF_NAME#v}"
          image="$REGISTRY/${GITHUB_REPOSITORY,,}"
          runbook="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/docs/runbook.md"
          docker buildx imagetools create --tag "$image:$version" "$image:$version-amd64" "$image:$version-arm64"
          IMAGE="$image" RUNBOOK="$runbook" yq --inplace \
            '.image.repository = strenv(IMAGE) | .prometheusRule.runbookUrl = strenv(RUNBOOK)' \
            deploy/helm/cronjob-exporter/values.yaml
          helm package deploy/helm/cronjob-exporter --version "$version" --app-version "$version" --destination dist
          helm push "dist/cronjob-exporter-$version.tgz" "oci://$REGISTRY/${GITHUB_REPOSITORY_OWNER,,}/charts"
          scripts/krew-manifest "$version" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" dist >dist/cronjobs.yaml
          (cd dist && sha256sum -- * >../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --generate-notes dist/* SHA256SUMS
