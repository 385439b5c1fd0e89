"""Spring's annotations, by what they say of a field or a class."""

INJECTING = {"Autowired", "Resource", "Inject", "Value"}
CONTROLLERS = {"RestController", "Controller"}
BEANS = CONTROLLERS | {"Component", "Service", "Repository", "Configuration"}
BEANS |= {"ConfigurationProperties", "SpringBootApplication"}
