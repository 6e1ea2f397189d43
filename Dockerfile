FROM python:3.11-slim

# Build with --build-arg EXTRAS=[deep] for the neural descriptors and the detector.
# Without a GPU, add --build-arg TORCH_INDEX=https://download.pytorch.org/whl/cpu to leave out CUDA.
ARG EXTRAS=""
ARG TORCH_INDEX=""
RUN [ -z "$TORCH_INDEX" ] || pip install --no-cache-dir torch torchvision --index-url "$TORCH_INDEX"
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
