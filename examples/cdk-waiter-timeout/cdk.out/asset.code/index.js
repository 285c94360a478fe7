// A stand-in: the sandbox plays these functions itself, and runs no code.
exports.handler = async () => ({});
