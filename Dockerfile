FROM python:3.11-slim
# bubblewrap confines command checks, and the local model needs libgomp.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap libgomp1 \
    && rm -rf /var/lib/apt/lists/*
COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements.txt /src && rm -rf /src
RUN useradd --create-home loopcraft && install -d -o loopcraft /data
USER loopcraft
ENV LOOPCRAFT_HOME=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["loopcraft"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
