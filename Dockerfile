FROM python:3.11-slim

# Build with --build-arg EXTRAS=[deep] for the neural descriptors and the detector.
ARG EXTRAS=""
COPY . /source
RUN pip install --no-cache-dir "/source${EXTRAS}" \
    && rm -r /source \
    && useradd --create-home relevue \
    && install --directory --owner relevue /data

USER relevue
ENV RELEVUE_DATA=/data HF_HOME=/data/models
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["relevue"]
CMD ["serve", "--host", "0.0.0.0"]
