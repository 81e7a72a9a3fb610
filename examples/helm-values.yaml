# For LiteLLM's chart litellm-helm, with the image that examples/Dockerfile makes.
image:
  repository: your-registry/litellm-reasoning
  tag: "1"
replicaCount: 2
numWorkers: 2

proxy_config:
  model_list:
    - model_name: qwen
      litellm_params: {model: hosted_vllm/Qwen/Qwen3-8B, api_base: "http://localhost:8000/v1", api_key: unused}
      model_info:
        reasoning_middleware: {enabled: true}
    - model_name: qwen-as-before
      litellm_params: {model: hosted_vllm/Qwen/Qwen3-8B, api_base: "http://localhost:8000/v1", api_key: unused}
  litellm_settings:
    callbacks: [litellm_reasoning.handler]
  callback_settings:
    reasoning_middleware: {enabled: false}    # for every deployment that does not say otherwise
