# litellm --config examples/proxy_three_servers.yaml
model_list:
  - model_name: vllm
    litellm_params:
      model: hosted_vllm/Qwen/Qwen3-8B
      api_base: http://localhost:8000/v1
      api_key: unused  # with none, LiteLLM sends one that it finds in the environment

  - model_name: ollama
    litellm_params:
      model: ollama_chat/qwen3:8b
      api_base: http://localhost:11434
      api_key: unused
    model_info:
      reasoning_middleware:
        reasoning_output: drop

  # llama-server answers to any name, so say which model it has loaded.
  - model_name: llama-cpp
    litellm_params:
      model: openai/local
      api_base: http://localhost:8080/v1
      api_key: unused
    model_info:
      reasoning_middleware:
        base_model: deepseek-ai/DeepSeek-R1-Distill-Qwen-7B
        max_history_messages: 40

router_settings:
  fallbacks: [{vllm: [llama-cpp]}]

litellm_settings:
  callbacks: [litellm_reasoning.handler]

callback_settings:
  reasoning_middleware:
    allow_request_options: [thinking]
