# litellm --config examples/proxy.yaml
model_list:
  - model_name: qwen
    litellm_params:
      model: hosted_vllm/Qwen/Qwen3-8B
      api_base: http://localhost:8000/v1
      api_key: unused  # with none, LiteLLM sends one that it finds in the environment

litellm_settings:
  callbacks: [litellm_reasoning.handler]
