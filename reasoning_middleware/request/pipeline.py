def prepare_request(request, *_):
    return request
