package shop;

import java.util.List;

public record Cart(List<Integer> cents) {
    public int total() {
        return cents.stream().mapToInt(Integer::intValue).sum();
    }

    public static void main(String[] args) {
        System.out.println("ran on " + System.getProperty("java.vm.name"));
    }
}
