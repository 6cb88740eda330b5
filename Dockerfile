ARG BASE_IMAGE=python:3.11-slim
FROM ${BASE_IMAGE} AS build
COPY pyproject.toml constraints.txt README.md /source/
COPY app /source/app
COPY fitserve /source/fitserve
COPY examples /source/examples
COPY migrations /source/migrations
RUN python3 -m venv /opt/fitserve && /opt/fitserve/bin/pip install --no-cache-dir \
    --constraint /source/constraints.txt "/source[postgres,dask,s3]"

FROM ${BASE_IMAGE}
COPY --from=build /opt/fitserve /opt/fitserve
RUN useradd --uid 10001 --create-home fitserve && install -d -o fitserve /data
ENV PATH=/opt/fitserve/bin:$PATH FITSERVE_STORE=/data
USER 10001
WORKDIR /home/fitserve
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
CMD ["fitserve", "serve", "--host", "0.0.0.0"]
