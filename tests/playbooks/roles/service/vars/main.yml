owner: service
