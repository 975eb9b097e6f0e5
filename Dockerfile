FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN make dist && mkdir /unpacked && tar -xf target/dist/*.tar.gz -C /unpacked --strip-components=1

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates tzdata tesseract-ocr tesseract-ocr-kor \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --home-dir /data --create-home autorag
COPY --from=build /unpacked /usr/local
# The config, the stores and the caches all lie below the home folder, also for another --user.
ENV HOME=/data
USER autorag
WORKDIR /data
VOLUME /data
EXPOSE 7870
ENTRYPOINT ["autorag-host"]
CMD ["serve", "--listen", "0.0.0.0:7870"]
