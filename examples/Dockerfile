# LiteLLM's own image, with the plugin. From a clone:
#   docker build -f examples/Dockerfile --build-arg LITELLM_IMAGE=the-image-that-you-run -t litellm-reasoning .
ARG LITELLM_IMAGE
FROM astral/uv:0.11.7 AS uv

FROM ${LITELLM_IMAGE}
# That image has no installer. With no extra named, its LiteLLM stays as it is.
RUN --mount=from=uv,source=/uv,target=/bin/uv --mount=target=/src \
    uv pip install --no-cache --compile-bytecode --python "$(command -v python)" /src
