FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make web
ARG TARGETOS TARGETARCH VERSION=dev
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH make build VERSION=$VERSION \
 && install -D bin/lanyard /image/usr/local/bin/lanyard \
 && install -D -m 644 LICENSE /image/usr/share/doc/lanyard/LICENSE \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /image/tmp \
 && install -d -m 700 -o 65532 -g 65532 /image/data

FROM scratch
COPY --from=build /image /
USER 65532:65532
# The default data folder is then /data.
WORKDIR /
ENV PATH=/usr/local/bin
EXPOSE 8400
HEALTHCHECK --interval=10s --timeout=6s --start-period=60s CMD ["lanyard", "ready"]
ENTRYPOINT ["lanyard"]
CMD ["serve"]
