module greeter {
    exports greet;
}
