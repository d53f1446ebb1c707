FROM python:3.11-slim AS build
RUN pip install --no-cache-dir "uv>=0.8,<1"
WORKDIR /src
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/doubleread uv sync --frozen --no-dev --no-editable --all-extras --compile-bytecode

FROM python:3.11-slim
COPY --from=build /opt/doubleread /opt/doubleread
RUN useradd --system --uid 10001 --home-dir /data doubleread && install -d -o doubleread -m 700 /data
ENV PATH=/opt/doubleread/bin:$PATH DOUBLEREAD_DATA=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["doubleread"]
CMD ["serve", "--host", "0.0.0.0"]
